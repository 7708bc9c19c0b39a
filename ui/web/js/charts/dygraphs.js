// The chart library, which index.html loads as a plain script.

/** @type {typeof import('dygraphs').default & {PLUGINS: unknown[], Plugins: Record<string, unknown>}} */
export const Dygraph = Reflect.get(window, 'Dygraph');

// The legend and the titles are ours, made of text nodes.
Dygraph.PLUGINS = [Dygraph.Plugins.Axes, Dygraph.Plugins.Grid];

// It writes its axis labels as markup, which the content security policy refuses without a policy. This is
// the only one allowed, and it turns whatever it is given into text.
Reflect.get(window, 'trustedTypes')?.createPolicy('default', {
  createHTML: (/** @type {string} */ text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;'),
});
