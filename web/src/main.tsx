import '@mantine/core/styles.layer.css';
import './app/global.css';
import { MantineProvider } from '@mantine/core';
import { createRoot } from 'react-dom/client';
import { Provider } from 'urql';
import { client } from './api/client';
import { App } from './app/App';
import { preloadPage } from './app/pages';
import { readableColors, theme } from './app/theme';
import { language } from './i18n';
import { styleNonce } from './lib/nonce';

// The scroll lock behind Mantine's dialogs looks for the nonce under this name.
Object.assign(window, { __webpack_nonce__: styleNonce });
document.documentElement.lang = language;
preloadPage(location.pathname);

createRoot(document.body.appendChild(document.createElement('div'))).render(
  <MantineProvider
    theme={theme}
    cssVariablesResolver={readableColors}
    defaultColorScheme="auto"
    getStyleNonce={() => styleNonce}
  >
    <Provider value={client}>
      <App />
    </Provider>
  </MantineProvider>,
);
