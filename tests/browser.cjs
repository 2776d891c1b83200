// Drives click.html and hostile.html of the working folder in headless Chromium.
const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

async function check(browser, file, use) {
  const page = await browser.newPage();
  const url = pathToFileURL(file).href;
  const faults = [];
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("request", (request) => request.url() === url || faults.push(request.url()));
  await page.goto(url);
  await use(page, (column) => page.locator(`#ranking tbody td:nth-child(${column})`).allTextContents());
  await page.setViewportSize({ width: 360, height: 700 });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 360), "the page is wider than a phone");
  assert.deepEqual(faults, []);
}

(async () => {
  const executablePath = execSync("command -v chromium").toString().trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
  await check(browser, "click.html", async (page, column) => {
    await page.locator("#budget").press("End");
    assert.equal(await page.textContent("#budget-lines"), "2,967 (100%)");
    await page.locator("#budget").press("Home");
    assert.notEqual(await page.textContent("#budget-lines"), "2,967 (100%)");
    await page.click("#next");
    assert.equal((await column(1))[0], "26");
    await page.click("[data-key=lines]");
    const lines = (await column(5)).map((text) => Number(text.replace(",", "")));
    assert.deepEqual(lines, [...lines].sort((a, b) => b - a));
    await page.fill("#search", "TEST_LIGHT");
    assert.deepEqual(await column(2), ["tests/test_imports.py::test_light_imports"]);
    await page.fill("#search", "test_chain");
    await page.locator("#ranking tbody button").first().click();
    assert.match(await page.textContent(".profile"), /src\/click: [\d,]+ lines/);
  });
  await check(browser, "hostile.html", async (page, column) => {
    assert.ok((await column(2)).includes("</script><img src=x onerror=alert(1)>"));
    await page.locator("#ranking tbody button", { hasText: "script" }).click();
    assert.equal(await page.locator("img").count(), 0);
    assert.match(await page.textContent("main"), /Trends[^]*Flaky tests: 1/);
  });
  await browser.close();
})().catch((error) => {
  console.error(error);
  process.exit(1);
});
