import typescript from 'typescript-eslint';

export default [
  ...typescript.configs.strictTypeChecked,
  {
    languageOptions: { parserOptions: { project: true } },
    rules: { '@typescript-eslint/explicit-function-return-type': 'error' },
  },
];
