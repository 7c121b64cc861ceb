import type { SubscribePayload } from 'graphql-ws';
import { isConnected, socket } from './socket';

const firstRetry = 250;
const slowestRetry = 5000;

interface Subscriber<Data> {
  /** Asked anew at each attempt, so that it can say where to resume. */
  request: () => SubscribePayload;
  /** Returns true once nothing more will come. */
  next: (data: Data) => boolean | undefined;
  onConnection: (lost: boolean) => void;
}

/** Keeps a subscription going across lost connections, until the returned function is called. */
export function keepSubscribed<Data>({ request, next, onConnection }: Subscriber<Data>): () => void {
  let done = false;
  let delay = firstRetry;
  let timer: number | undefined;
  let unsubscribe: () => void;

  function retry() {
    if (done) return;
    onConnection(true);
    timer = window.setTimeout(subscribe, delay);
    delay = Math.min(delay * 2, slowestRetry);
  }

  function subscribe() {
    // The server may end a stream and keep the connection, and then nothing else says that it goes on.
    if (isConnected()) onConnection(false);
    unsubscribe = socket.subscribe<Data>(request(), {
      next({ data }) {
        if (!data) return;
        delay = firstRetry;
        onConnection(false);
        if (next(data)) done = true;
      },
      error: retry,
      complete: retry,
    });
  }

  subscribe();
  // A quiet stream sends nothing, so an event alone would not show that the connection is back.
  const stopListening = socket.on('connected', () => onConnection(false));
  return () => {
    done = true;
    clearTimeout(timer);
    stopListening();
    unsubscribe();
  };
}
