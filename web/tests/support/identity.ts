import { generateKeyPairSync, sign } from 'node:crypto';
import { serveOnLoopback } from './loopback';

const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');

/** A stand-in for an OpenID Connect provider, which signs in whoever `person` is without asking. */
export async function startIdentityProvider() {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const person = { sub: '1', email: 'grace@example.com', email_verified: true, groups: [] as string[] };
  let asked = new URLSearchParams();

  function idToken(issuer: string) {
    const exp = Math.floor(Date.now() / 1000) + 600;
    const claims = { ...person, iss: issuer, aud: asked.get('client_id'), nonce: asked.get('nonce'), exp };
    const signed = `${encode({ alg: 'RS256' })}.${encode(claims)}`;
    return `${signed}.${sign('sha256', Buffer.from(signed), privateKey).toString('base64url')}`;
  }

  const server = await serveOnLoopback((request, response) => {
    const { origin, pathname, searchParams } = new URL(request.url ?? '', `http://${request.headers.host ?? ''}`);
    if (pathname === '/authorize') {
      asked = searchParams;
      const back = `${asked.get('redirect_uri') ?? ''}?code=given&state=${asked.get('state') ?? ''}`;
      return response.writeHead(302, { Location: back }).end();
    }
    const answers: Record<string, object> = {
      '/.well-known/openid-configuration': {
        issuer: origin,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        jwks_uri: `${origin}/keys`,
      },
      '/keys': { keys: [publicKey.export({ format: 'jwk' })] },
      '/token': { access_token: 'unused', token_type: 'Bearer', id_token: idToken(origin) },
    };
    return response.writeHead(200, { 'Content-Type': 'application/json' }).end(JSON.stringify(answers[pathname]));
  });
  return { ...server, person };
}
