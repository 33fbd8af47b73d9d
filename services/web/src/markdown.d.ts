/** See scripts/runbookPlugin.js. */
declare module '*.md?sections' {
  const sections: Map<string, ({ html: string } | { commands: string })[]>;
  export default sections;
}
