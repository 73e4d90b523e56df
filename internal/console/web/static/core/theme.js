// Light or dark: as the system is, until the user chooses.
import { Store } from "./store.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const wanted = () => localStorage.getItem("theme") ?? (systemIsDark.matches ? "dark" : "light");

export const theme = new Store();

function apply() {
  document.documentElement.style.colorScheme = wanted();
  theme.set(wanted());
}

export function toggleTheme() {
  localStorage.setItem("theme", theme.value === "dark" ? "light" : "dark");
  apply();
}

/** Returns the value that one of theme.css's colours has now, for a canvas. */
export function colour(name) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

systemIsDark.addEventListener("change", apply);
apply();
