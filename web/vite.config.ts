import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';

export default defineConfig({
  plugins: [react()],
  resolve: { tsconfigPaths: true },
  // embed.go moves the assets under a digest, and replaces the nonce for each request.
  base: './',
  html: { cspNonce: 'CSP_NONCE' },
  build: {
    cssCodeSplit: false,
    // A test holds each page to a budget of compressed bytes instead.
    chunkSizeWarningLimit: 1000,
    // The build is committed, so its file names carry no hash.
    rolldownOptions: {
      output: {
        entryFileNames: 'assets/[name].js',
        chunkFileNames: 'assets/[name].js',
        assetFileNames: 'assets/[name][extname]',
        codeSplitting: {
          groups: [
            // What every page needs compresses better as one file.
            { name: 'shell', tags: ['$initial'] },
            // Small parts that many pages share would otherwise be a request each.
            {
              name: 'common',
              test: /icons-react|src\/lib\/|src\/ui\/(Page|Facts|Time|TextLink|Value)\./,
              minShareCount: 2,
            },
          ],
        },
      },
    },
  },
  server: {
    // The editor completes from the schema of definitions.
    fs: { allow: ['.', '../spec'] },
    proxy: { '^/(graphql|files/|sso/)': { target: process.env.PLINTH_URL ?? 'http://127.0.0.1:8080', ws: true } },
  },
});
