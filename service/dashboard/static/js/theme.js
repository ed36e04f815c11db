// Light or dark: as the system has it, until the user chooses.

const CHOICE = "headrace.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const toggle = document.getElementById("theme");

export const theme = () => localStorage.getItem(CHOICE) ?? (system.matches ? "dark" : "light");
const other = () => (theme() === "dark" ? "light" : "dark");

function apply() {
  document.documentElement.dataset.theme = theme();
  toggle.textContent = other() === "dark" ? "Dark" : "Light";
  toggle.ariaLabel = `Use the ${other()} theme`;
  dispatchEvent(new Event("themechange"));
}

toggle.onclick = () => {
  localStorage.setItem(CHOICE, other());
  apply();
};
system.onchange = apply;
apply();

/** A colour of the style sheet's, in a form that a canvas takes. */
export function colour(name) {
  toggle.style.outlineColor = `var(--${name})`;
  const resolved = getComputedStyle(toggle).outlineColor;
  toggle.style.outlineColor = "";
  return resolved;
}
