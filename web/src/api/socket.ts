import { createClient } from 'graphql-ws';
import { keepDigits } from '@/lib/json';

const pongTimeout = 10_000;
let pongTimer: number | undefined;
let connected = false;

export const isConnected = () => connected;

export const socket = createClient({
  url: `${location.origin.replace('http', 'ws')}/graphql`,
  jsonMessageReviver: keepDigits,
  lazyCloseTimeout: 30_000,
  // Subscribers reconnect by themselves, since only they know where to resume.
  retryAttempts: 0,
  // Without pings, a connection that died in silence would pass for a quiet run.
  keepAlive: 15_000,
  on: {
    ping(received) {
      if (!received) pongTimer = window.setTimeout(() => socket.terminate(), pongTimeout);
    },
    pong: () => clearTimeout(pongTimer),
    connected: () => (connected = true),
    closed() {
      connected = false;
      clearTimeout(pongTimer);
    },
  },
});
