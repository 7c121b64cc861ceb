import { cacheExchange, Client, CombinedError, subscriptionExchange } from 'urql';
import type { ExecutionResult } from 'graphql';
import { t } from '@/i18n';
import { parseJSON } from '@/lib/json';

interface Request {
  query?: string;
  variables?: Record<string, unknown>;
}

/** JSON, or a GraphQL multipart request if a variable is a file. */
function encode(request: Request): RequestInit {
  const files = Object.entries(request.variables ?? {}).filter(
    (entry): entry is [string, File] => entry[1] instanceof File,
  );
  if (files.length === 0) return { headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(request) };
  const body = new FormData();
  body.set('operations', JSON.stringify(request));
  body.set('map', JSON.stringify(Object.fromEntries(files.map(([name]) => [name, [`variables.${name}`]]))));
  for (const [name, file] of files) body.set(name, file);
  return { body };
}

export async function post(request: Request, signal: AbortSignal): Promise<ExecutionResult> {
  const response = await fetch('/graphql', { method: 'POST', ...encode(request), signal });
  return parseJSON(await response.text()) as ExecutionResult;
}

// urql's own fetch exchange has no hook for JSON, and would round large integers in both directions.
const losslessExchange = subscriptionExchange({
  enableAllOperations: true,
  forwardSubscription: (request) => ({
    subscribe(sink) {
      const abort = new AbortController();
      post(request, abort.signal).then(
        (result) => {
          sink.next(result);
          sink.complete();
        },
        (error: unknown) => {
          if (!abort.signal.aborted) sink.error(error);
        },
      );
      return { unsubscribe: () => abort.abort() };
    },
  }),
});

export const client = new Client({
  url: '/graphql',
  exchanges: [cacheExchange, losslessExchange],
  requestPolicy: 'cache-and-network',
});

export function errorCode(error: CombinedError | undefined): unknown {
  return error?.graphQLErrors[0]?.extensions.code;
}

export function errorMessage(error: CombinedError): string {
  return error.graphQLErrors[0]?.message ?? t('The server cannot be reached.');
}

/** A failure that the console found itself, in the shape of the server's. */
export function refusal(message: string): { error: CombinedError } {
  return { error: new CombinedError({ graphQLErrors: [message] }) };
}
