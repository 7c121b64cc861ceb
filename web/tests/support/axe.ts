import { AxeBuilder } from '@axe-core/playwright';
import { expect, type Page } from '@playwright/test';

type Results = Awaited<ReturnType<AxeBuilder['analyze']>>;
interface WithAxe {
  axe?: { run: (within: string, options: object) => Promise<Results> };
}

/** The rules whose outcome a theme or a width can change. */
const layoutRules = ['color-contrast', 'link-in-text-block', 'scrollable-region-focusable'];

async function seriousViolations(page: Page, within: string, runOnly?: string[]) {
  // The builder sends all of axe's source with each analysis, so it is used only to bring that into a new document.
  if (!(await page.evaluate(() => 'axe' in window))) {
    await new AxeBuilder({ page }).withRules('html-has-lang').setLegacyMode().analyze();
  }
  return page.evaluate(
    async ({ within, runOnly }) => {
      const { axe } = window as WithAxe;
      if (!axe) throw new Error('axe is not in the page');
      // Colours may still be on their way from the other theme.
      for (const motion of document.getAnimations()) if (motion instanceof CSSTransition) motion.finish();
      const { violations } = await axe.run(within, { resultTypes: ['violations'], iframes: false, runOnly });
      return violations
        .filter(({ impact }) => impact === 'serious' || impact === 'critical')
        .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary = '' }) => `${id}: ${html} ${failureSummary}`));
    },
    { within, runOnly },
  );
}

const looks = {
  light: { size: { width: 1920, height: 1080 }, rules: undefined },
  dark: { size: { width: 390, height: 844 }, rules: layoutRules },
};
export type Look = keyof typeof looks;

/** Light on a wide screen, or dark on a phone. */
export async function wear(page: Page, look: Look) {
  await page.setViewportSize(looks[look].size);
  await page.emulateMedia({ colorScheme: look });
  await page.waitForFunction((look) => document.documentElement.dataset.mantineColorScheme === look, look);
}

/** Checks a part of the page in the look that it wears. */
export async function expectAccessible(page: Page, look: Look, within: string, name: string) {
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth), name).toBe(looks[look].size.width);
  expect.soft(await seriousViolations(page, within, looks[look].rules), `${name}, ${look}`).toEqual([]);
}
