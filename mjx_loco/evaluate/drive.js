// Runs in the driving page. viser has no events for held keys or gamepads, so they go through a text field.
if (!window.driving) {
  window.driving = true;
  const keys = {
    KeyW: [1, 0, 0], KeyS: [-1, 0, 0], KeyQ: [0, 1, 0], KeyE: [0, -1, 0], KeyA: [0, 0, 1], KeyD: [0, 0, -1],
    ArrowUp: [1, 0, 0], ArrowDown: [-1, 0, 0], ArrowLeft: [0, 0, 1], ArrowRight: [0, 0, -1],
  };
  const held = new Set();
  window.addEventListener("keydown", (event) => {
    const typing = event.target.matches("input:not([readonly]), [role=slider]");
    if (!(event.code in keys) || event.ctrlKey || event.metaKey || (typing && event.code.startsWith("Arrow"))) return;
    held.add(event.code);
    event.preventDefault();
    event.stopImmediatePropagation(); // or viser would fly the camera
  }, true);
  window.addEventListener("keyup", (event) => held.delete(event.code), true);
  window.addEventListener("blur", () => held.clear());
  setInterval(() => {
    const axes = [...(navigator.getGamepads?.() ?? [])].find(Boolean)?.axes ?? [];
    const sticks = [1, 0, 2].map((axis) => (Math.abs(axes[axis]) > 0.15 ? -axes[axis] : 0));
    const text = sticks.map((x, i) => [...held].reduce((sum, code) => sum + keys[code][i], x).toFixed(1)).join(" ");
    let row = [...document.querySelectorAll("label")].find((each) => each.textContent === "Keys, sticks");
    while (row && !row.querySelector("input")) row = row.parentElement;
    const field = row?.querySelector("input");
    if (field && text !== window.sticks) {
      window.sticks = text;
      Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(field, text);
      field.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }, 50);
}
document.title = this.dataset.title;
