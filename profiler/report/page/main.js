// Starts the page.

function followTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const isDark = new Signal();
  isDark.watch((value) => document.documentElement.classList.toggle('dark', value));
  isDark.set(system.matches);
  system.onchange = () => isDark.set(system.matches);
  byId('theme').onclick = () => isDark.set(!isDark.value);
  return isDark;
}

const theme = followTheme();
try {
  const data = await loadData();
  const view = new TimeView(data.duration);
  const selection = new Signal();  // A set of ops, or undefined.
  addEventListener('keydown', (key) => key.key === 'Escape' && selection.set(undefined));
  document.querySelector('main').hidden = false;
  showOverview(data);
  showFindings(data, selection);
  new Timeline(data, view, selection, theme);
  showFlameGraph(data, selection);
  new OpTable(data, selection);
  showRoofline(data, selection);
  showMemory(data, view, theme);
} catch (error) {
  fill(byId('title'), {}, `This profile can’t be shown: ${error}`);
  throw error;
}
