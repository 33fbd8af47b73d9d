import { plain } from '@stallwatch/core';
import type { ComponentChildren, JSX } from 'preact';
import { thousands } from './badges.tsx';

export interface Series<Row> {
  name: string;
  tone: string;
  of: (row: Row) => number;
}

interface Props<Row> {
  title: string;
  rows: Row[];
  series: Series<Row>[];
  label: (row: Row) => string;
}

const sumOf = <Row,>(row: Row, series: Series<Row>[]): number =>
  series.reduce((sum, { of }) => sum + of(row), 0);

function Figure<Row>({
  title,
  rows,
  series,
  children,
}: Props<Row> & { children: ComponentChildren }): JSX.Element {
  return (
    <figure class="panel padded" aria-label={title}>
      <figcaption class="heading">
        <h2>{title}</h2>
        <div class="actions legend">
          {series.length > 1 && series.map(({ name, tone }) => <span class={tone}>{name}</span>)}
        </div>
      </figcaption>
      {rows.some((row) => sumOf(row, series) > 0) ? (
        children
      ) : (
        <p class="muted">None in this period.</p>
      )}
    </figure>
  );
}

/** One stacked bar, on a scale that ends at `most`. */
const Parts = <Row,>({
  row,
  series,
  most,
}: {
  row: Row;
  series: Series<Row>[];
  most: number;
}): JSX.Element => (
  <div class="parts">
    {series.map(
      ({ tone, of }) =>
        of(row) > 0 && <i class={tone} style={{ flexBasis: `${(100 * of(row)) / most}%` }} />,
    )}
  </div>
);

/** A stacked column for each row, in order. */
export function Columns<Row>(props: Props<Row>): JSX.Element {
  const { rows, series, label } = props;
  const most = Math.max(...rows.map((row) => sumOf(row, series)));
  return (
    <Figure {...props}>
      <small>{thousands(most)}</small>
      <ol class="columns">
        {rows.map((row) => {
          const text = `${label(row)}: ${series.map(({ name, of }) => `${thousands(of(row))} ${name}`).join(', ')}`;
          return (
            <li title={text} aria-label={text}>
              <Parts row={row} series={series} most={most} />
            </li>
          );
        })}
      </ol>
      <small class="ends">
        {rows
          .filter((_, index) => index === 0 || index === rows.length - 1)
          .map((row) => (
            <span>{label(row)}</span>
          ))}
      </small>
    </Figure>
  );
}

/** A stacked bar for each row, with its figures beside it. */
export function Bars<Row>(
  props: Props<Row> & { figures: (row: Row) => string; link?: (row: Row) => string },
): JSX.Element {
  const { rows, series, label, figures, link } = props;
  const most = Math.max(...rows.map((row) => sumOf(row, series)));
  return (
    <Figure {...props}>
      <ol class="bars">
        {rows.map((row) => (
          <li>
            {link ? <a href={link(row)}>{plain(label(row))}</a> : <span>{plain(label(row))}</span>}
            <Parts row={row} series={series} most={most} />
            <small>{figures(row)}</small>
          </li>
        ))}
      </ol>
    </Figure>
  );
}
