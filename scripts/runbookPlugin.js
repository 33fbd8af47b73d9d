import { readFileSync } from 'node:fs';
import { Marked } from 'marked';

const marked = new Marked({
  renderer: {
    // The gateway serves no other page of the docs, so a link to one names its file instead.
    link({ href, tokens }) {
      if (/^(#|https:)/.test(href)) return false;
      return `${this.parser.parseInline(tokens)} (<code>docs/${href.replace(/#.*/, '')}</code>)`;
    },
  },
});

/** Makes the import of `runbook.md?sections` give the blocks under each rule's heading, as HTML or commands. */
export const runbookPlugin = {
  name: 'runbook',
  load(id) {
    if (!id.endsWith('.md?sections')) return null;
    const sections = new Map();
    let blocks = [];
    for (const token of marked.lexer(readFileSync(id.replace('?sections', ''), 'utf8'))) {
      if (token.type === 'heading' && token.depth === 2) sections.set(token.text, (blocks = []));
      else if (token.type === 'code') blocks.push({ commands: token.text });
      else if (token.type !== 'space') blocks.push({ html: marked.parser([token]) });
    }
    const ofRules = [...sections].filter(([heading]) => /^[a-z-]+$/.test(heading));
    return `export default new Map(${JSON.stringify(ofRules)});`;
  },
};
