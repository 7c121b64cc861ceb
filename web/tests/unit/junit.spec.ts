import { expect, test } from '@playwright/test';
import type { CaseResultFragment } from '@/api/generated';
import { junit } from '@/features/suites/junit';

test('a JUnit report counts each kind of result, and keeps text as text', () => {
  const candidate = { failures: ['a < "b" &\u0001'], output: ']]>', latencyMs: 1500 };
  const results = [
    { status: 'PASSED', candidate },
    { status: 'FAILED', candidate },
    { status: 'ERROR', candidate },
    { status: 'PASSED', change: 'DROPPED' },
  ].map((result) => ({ subject: 'Agent/a', name: '退货', input: {}, ...result }) as unknown as CaseResultFragment);
  const report = junit(results);
  expect(report).toContain('tests="4" failures="1" errors="1" skipped="1"');
  expect(report).toContain('name="退货" time="1.500"><failure message="a &#60; &#34;b&#34; &#38;\ufffd">');
  expect(report).not.toContain(']]>');
});
