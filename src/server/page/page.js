// Draws /status every second. Names come from the database and from callers, so all text goes in as text nodes.

const INTERVAL_MS = 1000;
const DEADLINE_MS = 3000;
const MOST_TRANSITIONS = 40;
const MARKS = { passed: '✓', failed: '✗', undecided: '?', not_reached: '–' };

/**
 * Shows control and direction characters, which could hide or reorder a name, as escapes.
 * @param {string} text
 */
const visible = (text) => text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

/**
 * @param {string} selector A tag, and any classes after dots.
 * @param {...(Node | string | false | undefined)} children
 */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.filter(Boolean).map((child) => (typeof child === 'string' ? visible(child) : child)));
  return made;
}

const words = (name) => name.replaceAll('_', ' ');
const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? '' : 's'}`;
const badge = ({ ready, code }) => element(ready ? 'span.badge.passed' : 'span.badge.failed', ready ? 'ready' : code);

function nameOf({ target, contract, role, profile, digest }) {
  const parts = [target && `${target}:`, contract, role && `as ${role}`, profile && `(${profile})`, digest && `#${digest.slice(0, 8)}`];
  return parts.filter(Boolean).join(' ');
}

/** Findings of one kind share their remedy. */
function findings(list, outcome) {
  return list.map(({ kind, object, class: grade, why, expected, found, remedy }, at) => {
    const details = { [grade]: why, expected, found, 'to do': list[at + 1]?.kind !== kind && remedy?.replaceAll('\n', ' ') };
    const rows = Object.entries(details).filter(([, text]) => text);
    return element(
      `div.finding.${outcome}`,
      element('p', element(`b.${outcome}`, words(kind)), ' ', element('code', object)),
      ...rows.map(([label, text]) => element('p', element('span.quiet', label), text)),
    );
  });
}

function check({ name, outcome, summary, findings: list, findings_omitted: omitted }) {
  const mark = element(`b.${outcome}`, MARKS[outcome]);
  mark.title = mark.ariaLabel = words(outcome);
  return [
    mark,
    element(`span.${outcome}`, name),
    element('span.quiet', summary || 'not reached'),
    ...findings(list, outcome),
    omitted > 0 && element('div.finding.quiet', `and ${omitted} more`),
  ];
}

/** Trouble, and then drift from the contract, which has a class. */
function warnings({ warning_details: all, drift }) {
  const differences = all.filter((finding) => finding.class);
  const omitted = drift ? drift.safe + drift.risky - differences.length : 0;
  return [
    ...findings(all.filter((finding) => !finding.class), 'undecided'),
    drift && element('div.finding.quiet', `Drift, which closes nothing: ${drift.risky} risky, ${drift.safe} safe`),
    ...findings(differences, 'undecided'),
    omitted > 0 && element('div.finding.quiet', `and ${omitted} more`),
  ];
}

function verdict({ subject, subscribers, explanation }) {
  return element(
    'article.card',
    element('div.heading', element('h3', nameOf(subject)), badge(explanation), element('p.quiet', count(subscribers, 'subscriber'))),
    explanation.standbys && element('p.quiet', `For reading from ${explanation.standbys.map(({ address }) => address).join(', ')}`),
    element('div.gates', ...explanation.gates.flatMap(check), ...warnings(explanation)),
  );
}

function host({ name, trouble, primary, major, timeline }) {
  const role = trouble ? element('td.failed', words(trouble)) : element(primary ? 'td.passed' : 'td', primary ? 'primary' : 'standby');
  return element('tr', element('td', element('code', name)), role, element('td', `${major ?? ''}`), element('td', `${timeline ?? ''}`));
}

function transition({ subject, unix_micros: micros, verdict }) {
  const at = new Date(micros / 1000);
  const time = element('time.quiet', at.toISOString().slice(11));
  time.title = time.dateTime = at.toISOString();
  const [first] = verdict.ready ? verdict.warnings : verdict.findings;
  const timeline = verdict.epoch?.timeline;
  return element(
    'li',
    element('div.heading', element('b', nameOf(subject)), badge(verdict), time),
    first && element('p', `${verdict.ready ? (first.class ? 'drift: ' : 'warning: ') : ''}${words(first.kind)} `, element('code', first.object)),
    element('small', [timeline && `timeline ${timeline}`, verdict.trace_id && `trace ${verdict.trace_id}`].filter(Boolean).join(' · ')),
  );
}

function draw({ version, hosts, subscribers, subjects, subjects_omitted: omitted }) {
  const transitions = subjects.flatMap(({ subject, explanation }) => explanation.transitions.map((one) => ({ subject, ...one })));
  transitions.sort((one, other) => other.unix_micros - one.unix_micros || other.verdict.revision - one.verdict.revision);
  const note = subjects.length ? omitted > 0 && `and ${omitted} more` : 'Waiting for the first observation.';
  const parts = {
    version: [version],
    subscribers: [count(subscribers, 'subscriber')],
    verdicts: [...subjects.map(verdict), element('p.quiet', note)],
    hosts: hosts.map(host),
    transitions: transitions.slice(0, MOST_TRANSITIONS).map(transition),
  };
  for (const [id, children] of Object.entries(parts)) document.getElementById(id).replaceChildren(...children);
}

// Without any password in the page's address, which fetch would refuse.
const source = new URL('status', location.origin + location.pathname);
let drawn = '';
for (;;) {
  let stale = false;
  try {
    const reply = await fetch(source, { signal: AbortSignal.timeout(DEADLINE_MS) });
    if (!reply.ok) throw new Error(reply.statusText);
    const text = await reply.text();
    // Only on a change, so that a selection lasts long enough to be copied.
    if (text !== drawn) draw(JSON.parse(text));
    drawn = text;
  } catch {
    stale = true;
  }
  document.getElementById('stale').hidden = !stale;
  await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
}
