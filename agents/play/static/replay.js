// The replay widget. All of its work is in study.js.

function render({ model, el }) {
  claim(el);
  const parts = build(el, `<p data-part="kernel" role="alert"></p><div data-part="study"></div>`);
  const kernel = watchKernel(model, parts.kernel);
  const stopStudy = showStudy(model, parts.study, "step", kernel);
  return () => {
    stopStudy();
    kernel.stop();
  };
}

export default { render };
