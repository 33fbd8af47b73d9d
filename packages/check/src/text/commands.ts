// The commands that were pasted along with their output.

export interface Command {
  /** The index of its line. */
  at: number;
  /** From the program's name on. */
  text: string;
  /** A shell's prompt stands before it, so it is no comment or title. */
  wasRun: boolean;
}

const PROGRAMS = 'juju|maas|openstack|nova|cinder|neutron|baremetal|nomad|kubectl|oc|k';
const COMMAND = new RegExp(
  String.raw`^(.{0,120}?[$#%>❯]\s*|\s*(?:➜.{0,80}?|\++)\s|\s*)(?:(?:sudo|time|microk8s|watch(?: -\S+| \d+)*)[ .])*((?:${PROGRAMS})(?:\.exe)? .*)`,
);

/** A prompt or a fence, either of which ends the output before it. */
export const endsOutput = (line: string): boolean =>
  /^\s*(?:```|~~~|(?:\(\S+\) )?(?:\[.{1,80}?\]|\S{0,120})[$#](?: |$))/.test(line) ||
  COMMAND.test(line.slice(0, 500));

export const commandsIn = (lines: string[]): Command[] =>
  lines.flatMap((line, at) => {
    const [, prompt = '', text] = COMMAND.exec(line.slice(0, 500)) ?? [];
    return text ? { at, text, wasRun: /[^\s#]/.test(prompt) } : [];
  });

/** It prints how things are, as `juju switch` and `nomad version` do not. */
export const asksForState = ({ text }: Command): boolean =>
  / (?:(?:\w+-)?(?:status|list)|get|show|describe|read|models|machines|members)(?: |$)/.test(
    text,
  ) && !/\s1?>|\s(?:--help|-h)\b/.test(text);

/** Its output went through a program that drops lines. */
export const isTrimmed = ({ text }: Command): boolean =>
  /\|\s*(?:[ef]?grep|rg|head|tail|findstr|sed -n)\b/.test(text);

const SELECTOR =
  /\s(?:-l|--?(?:(?:field-)?selector|filter|name|status|host|service|limit|marker|provision-state))\b/;
const WITH_VALUE =
  /\s(?:-[mnoL]|--(?:model|namespace|output|format|watch|context|kubeconfig|sort-by))\s+[^\s-]\S*/g;

/** It asks for only some things, as `juju status db` and `kubectl get pods -l app=db` do. */
export function isNarrowed(command: Command): boolean {
  const [own = ''] = command.text.split(/[|;&#]|\d?>/, 1);
  const words = own.replace(WITH_VALUE, '').replace(/\s-\S+/g, '');
  return isTrimmed(command) || SELECTOR.test(own) || /^juju status +\S| get \S+ +\S/.test(words);
}

/** It asks for more than the user's own project or namespace. */
export const isWidened = ({ text }: Command): boolean =>
  /\s(?:-A|--all(?:-projects|-tenants|-namespaces)?)\b|namespace[= ]\W?\*/.test(text);
