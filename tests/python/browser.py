"""The page in headless Chromium, as a user drives it."""

import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

# Click into every group and body, and give the names of the nodes in each level by its trail.
_VISIT_ALL = """
const levels = [], seen = new Set();
const click = (element) => element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
const doors = () => document.querySelectorAll(".box.group, .door");
const texts = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent);
(function visit() {
  const place = new URLSearchParams(location.hash.slice(1)).get("at");
  if (seen.has(place)) return;
  seen.add(place);
  levels.push([texts("#trail .link"), texts(".box.node > title"), texts(".box").length]);
  for (let index = 0; index < doors().length; index++) {
    click(doors()[index]);
    visit();
    window.dispatchEvent(new KeyboardEvent("keydown", { key: "Backspace" }));
  }
})();
return levels;
"""


class Browser:
    def __init__(self, width=1400, height=900):
        program, driver = shutil.which("chromium"), shutil.which("chromedriver")
        assert program and driver, "install chromium and chromium-driver"
        options = webdriver.ChromeOptions()
        options.binary_location = program
        # Root, as in a container, has no sandbox. No name resolves, so nothing can be fetched.
        for flag in "headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage":
            options.add_argument(f"--{flag}")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
        options.add_argument("--disable-ipc-flooding-protection")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(driver))
        self.driver.set_script_timeout(300)
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def open(self, path, place=""):
        self.driver.get(f"{path.as_uri()}{place and '#'}{place}")

    def errors(self):
        """What went wrong in the page since the last call, refused requests included."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def script(self, text, *arguments):
        return self.driver.execute_script(text, *arguments)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.script(script, selector)

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def click(self, selector, containing=""):
        """With the mouse, on the first that has this text."""
        index = next(i for i, text in enumerate(self.texts(selector)) if containing in text)
        element = self.driver.find_elements(By.CSS_SELECTOR, selector)[index]
        self.script("arguments[0].closest('svg') || arguments[0].scrollIntoView(false)", element)
        ActionChains(self.driver, duration=0).click(element).perform()

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def search(self, query, *keys):
        self.press("/", query, *keys, Keys.ENTER)

    def trail(self):
        return self.texts("#trail .link")[1:]

    def visit_all_levels(self):
        """For each level: its trail, the names of its nodes, and the number of its boxes."""
        return self.script(_VISIT_ALL)
