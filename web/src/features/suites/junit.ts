import type { CaseResultFragment } from '@/api/generated';

// XML has no way to write most control characters, or half of a surrogate pair.
const unwritable = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
const escape = (text: string) =>
  text.replace(unwritable, '\ufffd').replace(/[<>&"\n]/g, (c) => `&#${c.charCodeAt(0)};`);

function element(name: string, attributes: Record<string, string | number>, content = ''): string {
  const written = Object.entries(attributes).map(([key, value]) => ` ${key}="${escape(String(value))}"`);
  return `<${name}${written.join('')}>${content}</${name}>`;
}

function noteKind({ change, status }: CaseResultFragment) {
  if (change === 'DROPPED') return 'skipped';
  return { PASSED: undefined, FAILED: 'failure', ERROR: 'error', RUNNING: 'error' }[status];
}

function testCase(result: CaseResultFragment): string {
  const { subject, name, input, candidate } = result;
  const kind = noteKind(result);
  const message = kind === 'skipped' ? 'only production has this case' : (candidate?.failures.join('; ') ?? '');
  const details = `input: ${JSON.stringify(input)}\noutput: ${JSON.stringify(candidate?.output ?? null)}`;
  const time = ((candidate?.latencyMs ?? 0) / 1000).toFixed(3);
  return element('testcase', { classname: subject, name, time }, kind && element(kind, { message }, escape(details)));
}

/** A suite's results as a JUnit report, counted as `--junit` counts them. */
export function junit(results: CaseResultFragment[]): string {
  const count = (kind: string) => results.filter((result) => noteKind(result) === kind).length;
  const totals = {
    tests: results.length,
    failures: count('failure'),
    errors: count('error'),
    skipped: count('skipped'),
  };
  const suite = element('testsuite', { name: 'plinth', ...totals }, `\n${results.map(testCase).join('\n')}\n`);
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element('testsuites', {}, suite)}\n`;
}
