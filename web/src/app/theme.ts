import { createTheme, type CSSVariablesResolver } from '@mantine/core';
import { t } from '@/i18n';

export const theme = createTheme({
  primaryColor: 'indigo',
  primaryShade: { light: 7, dark: 8 },
  defaultRadius: 'md',
  respectReducedMotion: true,
  fontFamily:
    '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, Arial, "PingFang SC", "Microsoft YaHei", sans-serif',
  colors: {
    dark: [
      '#dfe1e6',
      '#c0c3cb',
      '#a0a4ae',
      '#737782',
      '#383b43',
      '#2e3037',
      '#24262c',
      '#1a1b20',
      '#15161a',
      '#101114',
    ],
  },
  headings: {
    fontWeight: '650',
    sizes: { h1: { fontSize: '1.375rem' }, h2: { fontSize: '1.0625rem' }, h3: { fontSize: '0.875rem' } },
  },
  // `Modal.extend` and its like would put each component into the first download.
  components: {
    Badge: {
      defaultProps: { variant: 'light', radius: 'sm', tt: 'none', fw: 600, lts: 0, miw: 'max-content' },
    },
    Button: { defaultProps: { fw: 550 } },
    Modal: {
      defaultProps: { closeButtonProps: { 'aria-label': t('Close') } },
      styles: { title: { fontWeight: 650 } },
    },
    Table: { defaultProps: { verticalSpacing: 9, horizontalSpacing: 'sm' } },
    Tooltip: { defaultProps: { openDelay: 300, multiline: true, maw: 320 } },
  },
});

/** Mantine's own shades of these are too faint to read as small text. */
export const readableColors: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    '--mantine-color-dimmed': '#5f6772',
    '--mantine-color-placeholder': '#6b737e',
    '--mantine-color-error': '#c22626',
    '--mantine-color-red-text': '#c22626',
    '--mantine-color-red-light-color': '#b02020',
    '--mantine-color-yellow-text': '#935a00',
    '--mantine-color-yellow-light-color': '#7d4d00',
    '--mantine-color-teal-text': '#087355',
    '--mantine-color-teal-light-color': '#06664b',
  },
  dark: {
    '--mantine-color-placeholder': '#9094a0',
    '--mantine-color-gray-light': 'var(--mantine-color-dark-5)',
    '--mantine-color-anchor': 'var(--mantine-color-indigo-3)',
  },
});
