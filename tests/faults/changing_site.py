"""A site whose pages are edited, moved, deleted and brought back while it is crawled."""

import threading

from tests.site import Site, error, html

LASTING, PASSING = 15, 15


class ChangingSite(Site):
    """The pages under /lasting/ are edited too, and are always there and always linked."""

    def __init__(self, dice, seconds=0.3):
        lasting = [f"/lasting/{n}" for n in range(LASTING)]
        super().__init__({"/": html("home", *lasting)})
        self._dice, self._edits, self._still = dice, 0, threading.Event()
        self._passing = [f"/passing/{n}" for n in range(PASSING)]
        self._paths = lasting + self._passing
        for path in self._paths:
            self._edit(path)
        self._editor = threading.Thread(target=self._keep_editing, args=[seconds], daemon=True)
        self._editor.start()

    def _keep_editing(self, seconds):
        while not self._still.wait(seconds):
            self._edit(self._dice.choice(self._paths))

    def _edit(self, path):
        self._edits += 1
        page = html(f"{path} edition {self._edits}", *self._dice.sample(self._passing, 1))
        self.pages[path] = error(404) if "passing" in path and self._dice.random() < 0.3 else page

    def hold_still(self):
        self._still.set()
        self._editor.join()

    def close(self):
        self.hold_still()
        super().close()
