import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { ROOT } from '../servers/process.ts';

const manifestOf = (folder) => JSON.parse(readFileSync(join(ROOT, folder, 'package.json'), 'utf8'));
const declaredBy = ({ dependencies, optionalDependencies }) => ({
  ...dependencies,
  ...optionalDependencies,
});

const root = manifestOf('');
const workspaces = ['packages', 'services'].flatMap((parent) =>
  readdirSync(join(ROOT, parent)).map((name) => join(parent, name)),
);

/** Each source file of a workspace, with what it imports, types included. */
const importsIn = (workspace) =>
  readdirSync(join(ROOT, workspace, 'src'), { recursive: true })
    .filter((name) => /(?<!\.test)\.tsx?$/.test(name))
    .map((name) => join(ROOT, workspace, 'src', name))
    .map((file) => [
      file,
      ts.preProcessFile(readFileSync(file, 'utf8')).importedFiles.map(({ fileName }) => fileName),
    ]);

test.each(workspaces)('%s declares exactly what it imports', (workspace) => {
  const imported = importsIn(workspace)
    .flatMap(([, specifiers]) => specifiers)
    .filter((specifier) => !/^(\.|node:)/.test(specifier))
    .map((specifier) => /^(@[^/]+\/)?[^/]+/.exec(specifier)[0]);
  const manifest = manifestOf(workspace);
  const declared = { ...declaredBy(manifest), ...manifest.devDependencies };
  expect(new Set(Object.keys(declared))).toEqual(new Set(imported));
});

// All else is bundled, so an installed stallwatch has only what the root declares.
test('the root declares the libraries that stay outside the bundle, as their workspaces do', () => {
  const libraries = Object.assign({}, ...workspaces.map(manifestOf).map(declaredBy));
  expect(libraries).toMatchObject(declaredBy(root));
});

test.each(workspaces)('no file of %s imports itself by way of others', (workspace) => {
  const edges = new Map(
    importsIn(workspace).map(([file, specifiers]) => [
      file,
      specifiers.filter((one) => one.startsWith('.')).map((one) => join(dirname(file), one)),
    ]),
  );
  const circles = [];
  const done = new Set();
  function visit(file, path) {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file]);
    else if (!done.has(file)) {
      for (const next of edges.get(file) ?? []) visit(next, [...path, file]);
      done.add(file);
    }
  }
  for (const file of edges.keys()) visit(file, []);
  expect(circles.map((files) => files.map((one) => relative(ROOT, one)).join(' > '))).toEqual([]);
});

test.each(['README.md', 'docs/guide.md'])('%s installs the tarball of this version', (page) => {
  const named = readFileSync(join(ROOT, page), 'utf8').match(/stallwatch-\S+\.tgz/g);
  expect(new Set(named)).toEqual(new Set([`stallwatch-${root.version}.tgz`]));
});
