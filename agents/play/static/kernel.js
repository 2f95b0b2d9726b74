// Tells the person when Python cannot answer.

const PATIENCE = 3000; // Milliseconds.
const DEAD =
  "The kernel has stopped or restarted, so this widget cannot go on. Run its cell again.";
const SILENT =
  "The kernel does not answer. It is busy with another cell, or else it has stopped: " +
  "then run this cell again.";

/**
 * Writes the kernel's state in `notice`. JupyterLab reports a kernel's end; elsewhere only the
 * silence after `ask` shows it. `onDeath` is called if it is known to be gone.
 */
function watchKernel(model, notice, onDeath = () => {}) {
  const kernel = model.widget_manager?.kernel;
  let timer;
  let isDead = false;

  /** Python has answered. Its message is empty unless something went wrong. */
  function heard(message = "") {
    clearTimeout(timer);
    timer = undefined;
    if (!isDead) notice.textContent = message;
  }

  function die() {
    isDead = true;
    heard();
    notice.textContent = DEAD;
    onDeath();
  }

  function onStatus(_kernel, status) {
    if (["dead", "restarting", "autorestarting"].includes(status)) die();
  }

  /** Runs `send`, which writes to Python, and expects to hear back. */
  function ask(send) {
    if (isDead) return;
    timer ??= setTimeout(() => (notice.textContent = SILENT), PATIENCE);
    try {
      send();
    } catch {
      die(); // The channel is closed.
    }
  }

  function stop() {
    clearTimeout(timer);
    kernel?.statusChanged?.disconnect(onStatus);
    model.off("msg:custom", heard);
  }

  kernel?.statusChanged?.connect(onStatus);
  model.on("msg:custom", heard);
  return { ask, heard, stop };
}
