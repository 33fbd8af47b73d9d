// The sections of `juju status`, from 1.25 to 4.
import { layout, oneOf, REST } from '../../text/columns.ts';

const NAME = /[a-z][a-z\d-]*/;
const UNIT = /[a-z][a-z\d-]*\/\d+\*?/;
const MACHINE = /\d+(?:\/[a-z]+\/\d+)*/;
const VERSION = /\d+\.\d[\w.-]*/;
const WORKLOAD = oneOf('active blocked waiting maintenance error terminated unknown unset running');
const AGENT = oneOf(
  'allocating executing idle error failed lost rebooting running pending installed started stopped down',
);
const STATE = /pending|started|stopped|down|error|unknown|provisioning error/;
/** People blank addresses out in many ways, but seldom with a plain word. */
const ADDRESS =
  /(?!\d+\/(?:tcp|udp))(?:[\w*#<[-]*[.:][\w.:*#<>[\]-]*[\w*#>\]]|<[^<>]+>|\[[^[\]]+\]|[xX*#]{2,}|[A-Z_]{2,}\d*)/;
const PORT = String.raw`(?:[\d,-]+/(?:tcp|udp|TCP|UDP)|icmp)`;
const message = { cell: REST };

export const MODELS = layout({
  heading: /\b(?:Model\s+Controller|MODEL\s+CONTROLLER)\s+(?:Cloud|CLOUD)/,
  columns: {
    model: { required: true, cell: /[\w@./-]+/ },
    controller: {},
    cloud: { label: /cloud(?:\/region)?/ },
    version: { required: true, cell: VERSION },
    sla: { cell: oneOf('unsupported essential standard advanced') },
    timestamp: { cell: /\d\d:\d\d:\d\d\S*/ },
    notes: { label: /notes|message|upgrade-available/, cell: REST },
  },
});

/** `juju models`. */
export const MODEL_LIST = layout({
  heading:
    /\b(?:Model\s+(?:UUID\s+)?(?:Cloud\/Region|Owner)\s+(?:Type\s+)?Status|MODEL\s+OWNER\s+STATUS)\b/,
  columns: {
    model: { required: true, cell: /[\w@./-]+\*?/ },
    uuid: { cell: /[\da-f-]{36}/ },
    cloud: { label: /cloud\/region|owner/, required: true },
    type: {},
    status: { cell: /[a-z]+|-/, required: true },
    machines: { cell: /\d+|-/ },
    cores: { cell: /\d+|-/ },
    units: { cell: /\d+|-/ },
    access: { cell: oneOf('admin write read -') },
    seen: { label: /last connection/, cell: /just now|never connected|\d.*/, required: true },
  },
});

export const APPLICATIONS = layout({
  heading: /\b(?:App\s+(?:Version|Status)|APP\s+(?:VERSION|STATUS)|NAME\s+STATUS\s+EXPOSED)\b/,
  columns: {
    name: { label: /app|name/, cell: NAME, required: true },
    version: {
      cell: new RegExp(
        `(?!(?:${WORKLOAD.source})\\s)\\S+(?: \\S+){0,2}?(?=\\s+(?:${WORKLOAD.source})\\s)|\\S*\\d\\S*`,
      ),
    },
    status: { cell: WORKLOAD },
    scale: { cell: /\d+(?:\/\d+)?/ },
    charm: { cell: /[a-z][\w:~/.-]*/, required: true },
    store: { label: /store|origin/, cell: oneOf('jujucharms charmstore charmhub local unknown') },
    channel: { cell: /(?:[\w.-]+\/)?(?:stable|candidate|beta|edge)\S*/ },
    rev: { cell: /\d+/ },
    os: { cell: oneOf('ubuntu kubernetes centos windows genericlinux opensuse unknown') },
    address: { cell: ADDRESS },
    exposed: { cell: oneOf('yes no true false') },
    notes: { cell: /exposed/ },
    message,
  },
});

export const UNITS = layout({
  heading: /\b(?:Unit\s+Workload|UNIT\s+WORKLOAD|ID\s+(?:WORKLOAD-STAT|STATE\s+VERSION\s+MACHINE))/,
  columns: {
    name: { label: /unit|id/, cell: UNIT, required: true },
    workload: { label: /workload(?:-state|-status)?/, cell: WORKLOAD },
    agent: { label: /agent(?:-state)?|juju-status|state/, cell: AGENT, required: true },
    version: { cell: VERSION },
    machine: { cell: MACHINE },
    address: { label: /(?:public[ -])?address/, cell: ADDRESS },
    ports: { cell: new RegExp(`${PORT}(?:[, ]${PORT})*`) },
    message,
  },
  headless: {
    row: new RegExp(`^\\s*${UNIT.source}\\s+(?:${WORKLOAD.source})\\s+(?:${AGENT.source})\\b`),
    heading: 'Unit Workload Agent Version Machine Address Ports Message',
  },
});

export const MACHINES = layout({
  heading: /\b(?:Machine\s+State|MACHINE\s+STATE|ID\s+STATE(?=\s+(?:VERSION\s+)?DNS))\b/,
  columns: {
    id: {
      label: /machine|id/,
      // "2 units are fine" under the table is no machine.
      cell: new RegExp(String.raw`${MACHINE.source}(?=$|\t|  | (?:${STATE.source}|\S*[\d.]))`),
      required: true,
    },
    state: { cell: STATE },
    version: { cell: /[12]\.\d+(?:[.-]\w+){1,2}(?=\s)/ },
    address: { label: /dns|address/, cell: ADDRESS },
    instance: { label: /inst? ?-?id/, required: true },
    base: {
      label: /base|series/,
      cell: /[a-z]+[@:][\d./a-z]+|precise|trusty|utopic|vivid|wily|xenial|yakkety|zesty|artful|bionic|cosmic|disco|eoan|focal|groovy|hirsute|impish|jammy|kinetic|lunar|mantic|noble|quantal|centos\d|win\w+|genericlinux/,
    },
    zone: {
      label: /az/,
      cell: /(?!(?:starting|cannot|failed|no|not|acquiring|unable|could|waiting|container|retrying)\b)[a-z\d][\w.-]*|[A-Z]+[\w-]*\d/,
    },
    hardware: { cell: /\S+=\S+(?: \S+=\S+)*/ },
    message,
  },
  headless: {
    row: new RegExp(
      `^\\s*${MACHINE.source}\\s+(?:${STATE.source})\\s+\\S+\\s+(?:\\S+\\s+)?(?:ubuntu@|trusty|xenial|bionic|focal|jammy)`,
    ),
    heading: 'Machine State Address Inst id Base AZ Message',
  },
});

const ENDPOINT = /[a-z][\w-]*:[\w-]+/;

export const RELATIONS = layout({
  heading: /\b(?:Relation|Integration) provider\s+Requirer/,
  columns: {
    provider: { label: /\w+ provider/, cell: ENDPOINT, required: true },
    requirer: { cell: ENDPOINT, required: true },
    interface: {},
    type: { cell: oneOf('regular peer subordinate') },
    message,
  },
});

export const STORAGE = layout({
  heading: /\b(?:Storage )?Unit\s+(?:Storage (?:ID|id)|Id)\s+Type/,
  columns: {
    unit: { label: /(?:storage )?unit/, cell: UNIT },
    id: { label: /(?:storage )?id/, cell: /[\w-]+\/\d+/, required: true },
    type: { cell: oneOf('filesystem block unknown') },
    provider: { label: /provider id/ },
    mountpoint: { cell: /\/\S*/ },
    size: { cell: /[\d.]+ ?\w*B/ },
    status: {
      cell: oneOf('pending attaching attached detaching detached destroying error available'),
      required: true,
    },
    message,
  },
});

export const SAAS = layout({
  heading: /\bSAAS(?: name)?\s+Status/,
  columns: {
    name: { label: /saas(?: name)?/, cell: NAME, required: true },
    status: { cell: WORKLOAD, required: true },
    store: {},
    url: { cell: /\S+\.\S+/ },
    message,
  },
});

/** Offers, `juju controllers` and the relations of early releases tell of no trouble. They are known so that they end the section before. */
export const OTHERS = layout({
  heading:
    /\b(?:Offer\s+Application|Controller\s+Model\s+User|(?:Relation|RELATION)\s+(?:Provides|PROVIDES)|(?:SERVICE|APPLICATION)1\s+\w+2)\b/,
  columns: {},
  isBeside: true,
});

export const LAYOUTS = [
  MODELS,
  MODEL_LIST,
  APPLICATIONS,
  UNITS,
  MACHINES,
  RELATIONS,
  STORAGE,
  SAAS,
  OTHERS,
];
