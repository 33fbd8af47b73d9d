import { render } from 'preact';
import { App } from './app.tsx';
import { listenForKeys } from './keys.ts';
import { interceptLinks } from './router.ts';
import { restoreTheme } from './theme.ts';
import './styles/base.css';
import './styles/shell.css';
import './styles/views.css';
import './styles/lists.css';
import './styles/figures.css';
import './styles/lanes.css';

restoreTheme();
interceptLinks();
listenForKeys();
render(<App />, document.getElementById('app') ?? document.body);
