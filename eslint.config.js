import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build/'] },
  js.configs.recommended,
  {
    rules: {
      curly: 'error',
      eqeqeq: 'error',
      'max-len': ['error', { code: 110 }],
      'max-statements-per-line': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      // Names come from outsiders: they go into pages as text nodes, never as markup.
      'no-restricted-properties': [
        'error',
        { property: 'innerHTML' },
        { property: 'outerHTML' },
        { property: 'insertAdjacentHTML' },
      ],
    },
  },
  { files: ['ui/web/**'], languageOptions: { globals: globals.browser } },
  { files: ['ui/formats/*.js'], languageOptions: { sourceType: 'script', globals: globals.browser } },
  { files: ['tests/fleet/**'], languageOptions: { globals: globals.node } },
  { files: ['tests/browser/**'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  { files: ['tests/fleet/**'], languageOptions: { globals: globals.node } },
];
