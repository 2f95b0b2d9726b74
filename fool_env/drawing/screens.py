"""Where `render_mode="human"` shows a game: in a notebook, in a window, or else as text."""

import sys
import time
from contextlib import suppress

from fool_env.drawing.pictures import to_html, to_rgb
from fool_env.game import Game, View


class Screen:
    """Prints text. The screens that replace their picture keep each one up for `pause` seconds."""

    def __init__(self, pause: float) -> None:
        self._pause = pause

    def show(self, table: Game | View) -> None:
        print(table, end="\n\n")

    def close(self) -> None:
        """Only a window has anything to close."""


class _Cell(Screen):
    def __init__(self, pause: float) -> None:
        from IPython.display import display

        super().__init__(pause)
        self._output = display({"text/plain": ""}, raw=True, display_id=True)

    def show(self, table: Game | View) -> None:
        self._output.update({"text/html": to_html(table), "text/plain": str(table)}, raw=True)
        time.sleep(self._pause)


class _Window(Screen):
    def __init__(self, pause: float) -> None:
        import tkinter

        super().__init__(pause)
        try:
            self._root = tkinter.Tk()
        except tkinter.TclError as error:
            raise OSError("there is no display") from error
        self._root.title("Round Fool")
        self._root.resizable(False, False)
        self._root.protocol("WM_DELETE_WINDOW", self.close)
        self._picture = tkinter.PhotoImage(master=self._root)
        tkinter.Label(self._root, image=self._picture, borderwidth=0).pack()
        self._open = True

    def show(self, table: Game | View) -> None:
        """Once the user has closed the window, the game goes on unseen."""
        if not self._open:
            return
        pixels = to_rgb(table)
        header = b"P6 %d %d 255\n" % (pixels.shape[1], pixels.shape[0])
        self._picture.configure(data=header + pixels.tobytes(), format="ppm")
        self._root.update()
        time.sleep(self._pause)

    def close(self) -> None:
        if self._open:
            self._open = False
            self._root.destroy()


def open_screen(pause: float) -> Screen:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _Cell(pause)
    with suppress(ImportError, OSError):  # Some builds of Python have no Tk.
        return _Window(pause)
    return Screen(pause)
