import type { JSX } from 'preact';
import { Actions } from '../actions/buttons.tsx';
import { AlertRow } from '../components/alertRow.tsx';
import { Pager } from '../components/pager.tsx';
import { Loaded } from '../components/states.tsx';
import { ListHeading, NoneListed, Totals, useListParams } from '../components/triage.tsx';
import { useQuery } from '../query.ts';

export function AlertsView(): JSX.Element {
  const query = useQuery<'alerts'>('/v1/alerts', useListParams());
  return (
    <>
      <ListHeading noun="alert" />
      <Loaded query={query}>
        {(page) =>
          page.listed === 0 ? (
            <NoneListed noun="alert" />
          ) : (
            <>
              <Totals noun="alert" of={page} />
              <ul class="panel rows" aria-label="Alerts">
                {page.items.map((alert) => (
                  <AlertRow key={alert.id} alert={alert} hush={page.hushes[alert.id]}>
                    {!alert.resolvedAt && (
                      <Actions
                        id={alert.id}
                        name={alert.subject.name}
                        hush={page.hushes[alert.id]}
                      />
                    )}
                  </AlertRow>
                ))}
              </ul>
              <Pager of={page} />
            </>
          )
        }
      </Loaded>
    </>
  );
}
