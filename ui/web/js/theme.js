// Light or dark: the system's choice, until the user makes one. A change fires "themechange" on window.

const KEY = 'phpapm.theme';
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');

export function isDark() {
  return document.documentElement.dataset.theme === 'dark';
}

function apply() {
  const system = systemIsDark.matches ? 'dark' : 'light';
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? system;
  dispatchEvent(new Event('themechange'));
}

export function toggleTheme() {
  if (isDark() === systemIsDark.matches) {
    localStorage.setItem(KEY, isDark() ? 'light' : 'dark');
  } else {
    localStorage.removeItem(KEY);
  }
  apply();
}

export function followTheme() {
  systemIsDark.addEventListener('change', apply);
  apply();
}
