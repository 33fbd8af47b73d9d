import { effect, signal } from '@preact/signals';
import { listOf, plain } from '@stallwatch/core';
import type { Output } from '@stallwatch/gateway';
import type { JSX } from 'preact';
import { ApiError, request, toApiError } from '../api.ts';
import { SeverityBadge, Status } from '../components/badges.tsx';
import { Commands } from '../components/commands.tsx';
import { Notice, TextWithCode, useTitle } from '../components/states.tsx';
import { Witnesses } from '../components/witnesses.tsx';
import { linkTo } from '../router.ts';
import { session } from '../session.ts';

type Result = Output<'check'>;

const MAX_BYTES = 5 * 2 ** 20;
const FINDINGS_SHOWN = 50;
const PHASES = { trouble: 'failed', unsure: 'waiting', clear: 'running' } as const;

const base64Of = (file: File): Promise<string> =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^[^]*?base64,|^data:$/, ''));
    reader.onerror = () =>
      reject(
        new ApiError(
          400,
          `${file.name} cannot be read. If it is a folder, pack it first, or run \`stallwatch check\` on it.`,
        ),
      );
    reader.readAsDataURL(file);
  });

async function check(files: File[]): Promise<Result> {
  if (files.length === 0) throw new ApiError(400, 'Paste some output, or drop a file.');
  if (files.reduce((total, { size }) => total + size, 0) > MAX_BYTES)
    throw new ApiError(400, 'That is over 5 MiB. Run `stallwatch check` on it instead.');
  const encoded = await Promise.all(
    files.map(async (file) => ({ name: file.name.slice(-200), base64: await base64Of(file) })),
  );
  return request<'check'>('/v1/check', { method: 'POST', body: { files: encoded } });
}

interface Form {
  text: string;
  files: File[];
  outcome?: Result | ApiError | 'busy';
}

/** It outlasts the view, so that Back from the runbook finds it. A paste can hold secrets, so it is only in memory. */
const form = signal<Form>({ text: '', files: [] });

effect(() => {
  if (session.value.needsSignIn) form.value = { text: '', files: [] };
});

/** Keeps a result from staying on show once the form holds something else. */
function change(text: string, files: File[], { andCheck }: { andCheck: boolean }): void {
  const asked: Form = { text, files, outcome: andCheck ? 'busy' : undefined };
  form.value = asked;
  if (!andCheck) return;
  void check([...(text.trim() ? [new File([text], 'the paste')] : []), ...files])
    .catch(toApiError)
    .then((outcome) => {
      if (form.value === asked) form.value = { text, files, outcome };
    });
}

export function CheckView(): JSX.Element {
  useTitle('Check');
  const { text, files, outcome } = form.value;
  // A file that is chosen again has probably been saved again, and takes the old one's place.
  const add = (chosen: FileList | null): void => {
    const more = Array.from(chosen ?? []);
    const kept = files.filter((old) => !more.some(({ name }) => name === old.name));
    if (more.length > 0) change(text, [...kept, ...more], { andCheck: true });
  };

  return (
    <>
      <h1>
        Check <span>nothing is stored, and nobody is notified</span>
      </h1>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          change(text, files, { andCheck: true });
        }}
        onDragOver={(event) => event.preventDefault()}
        onDrop={(event) => {
          if (!event.dataTransfer?.files.length) return;
          event.preventDefault();
          add(event.dataTransfer.files);
        }}
      >
        <textarea
          aria-label="Output"
          placeholder="Paste the output of juju status, kubectl get pods, openstack server list, nomad job status or maas machines read, as a table, JSON or YAML. Or drop files or a crashdump here."
          rows={12}
          wrap="off"
          spellcheck={false}
          value={text}
          onInput={({ currentTarget, inputType }) =>
            change(currentTarget.value, files, { andCheck: inputType === 'insertFromPaste' })
          }
        />
        <div class="heading">
          <button class="primary">Check</button>
          <label class="button">
            Add files
            <input
              class="unseen"
              type="file"
              multiple
              onChange={({ currentTarget }) => {
                add(currentTarget.files);
                // Otherwise the browser sees no change when the same file is chosen again.
                currentTarget.value = '';
              }}
            />
          </label>
          <span class="muted">{listOf(files.map(({ name }) => plain(name)))}</span>
          {(text || files.length > 0) && (
            <button type="button" onClick={() => change('', [], { andCheck: false })}>
              Clear
            </button>
          )}
        </div>
      </form>
      {outcome === 'busy' && <p role="status">Checking…</p>}
      {outcome instanceof ApiError && (
        <p class="panel padded lines" role="alert">
          <span>
            <TextWithCode text={outcome.message} />
          </span>
        </p>
      )}
      {typeof outcome === 'object' && !(outcome instanceof ApiError) && <Findings {...outcome} />}
    </>
  );
}

function Findings({ result, verdict, findings, read, doubts, remarks }: Result): JSX.Element {
  return (
    <section class="stack" aria-label="Findings">
      <p class="lead" role="status">
        <Status
          phase={
            findings.length > 0 && findings.every(({ underWay }) => underWay)
              ? 'provisioning'
              : PHASES[result]
          }
          text={verdict}
        />
      </p>
      {doubts.map((doubt) => (
        <Notice>{plain(doubt)}</Notice>
      ))}
      {findings.slice(0, FINDINGS_SHOWN).map((finding) => (
        <article class="panel padded">
          <div class="heading">
            {finding.underWay ? (
              <span class="badge busy">under way</span>
            ) : (
              <SeverityBadge of={finding} />
            )}
            <h2>
              {plain(finding.subject.name)}{' '}
              <span>
                <a href={linkTo(`/runbook/${finding.rule}`)}>{finding.rule}</a>
              </span>
            </h2>
          </div>
          <p>
            {plain([finding.summary, finding.cause].join(' '))}
            {finding.affected.length > 0 && (
              <span class="muted"> Affects {plain(listOf(finding.affected, 8))}.</span>
            )}
          </p>
          <Witnesses all={finding.evidence} until={Date.parse(finding.openedAt)} />
          {finding.suggestion && <Commands text={finding.suggestion} />}
        </article>
      ))}
      {findings.length > FINDINGS_SHOWN && (
        <p>
          These are the first {FINDINGS_SHOWN}. <code>stallwatch check</code> prints them all.
        </p>
      )}
      <ul class="muted">
        {[...read.map((one) => `Read ${one}.`), ...remarks].map((note) => (
          <li>{plain(note)}</li>
        ))}
      </ul>
    </section>
  );
}
