import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, type Page } from '@playwright/test';
import type { Plinth } from './plinth';

export const shopDefinitions = readFileSync(new URL('shop.yaml', import.meta.url), 'utf8');

async function ask<Data>(url: string, key: string, query: string, variables: object): Promise<Data> {
  const response = await fetch(`${url}/graphql`, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json', Authorization: `Bearer ${key}` },
    body: JSON.stringify({ query, variables }),
  });
  const { data, errors } = (await response.json()) as { data: Data; errors?: unknown };
  expect(errors).toBeUndefined();
  return data;
}

const randomName = () => `t${randomBytes(4).toString('hex')}`;

/** A new tenant, driven through the API as its admin. It may reach loopback. */
export class Tenant {
  private constructor(
    private readonly url: string,
    readonly name: string,
    private readonly key: string,
  ) {}

  static async create({ url, operatorKey }: Plinth): Promise<Tenant> {
    const name = randomName();
    const { createTenant } = await ask<{ createTenant: { key: string } }>(
      url,
      operatorKey,
      `mutation($name: String!) {
        createTenant(name: $name) { key }
        updateTenant(tenant: $name, input: {privateRanges: ["127.0.0.1/32"]}) { id }
      }`,
      { name },
    );
    return new Tenant(url, name, createTenant.key);
  }

  /** The same tenant, on another server. */
  through(url: string): Tenant {
    return new Tenant(url, this.name, this.key);
  }

  static ofOperator({ url, operatorKey }: Plinth): Tenant {
    return new Tenant(url, 'default', operatorKey);
  }

  /** Opens a page of the console as the operator whom the first start made. */
  static async openAsOperator(plinth: Plinth, page: Page, path: string) {
    const { createLink } = await Tenant.ofOperator(plinth).ask<{ createLink: string }>(
      'mutation($path: String) { createLink(email: "admin@localhost", next: $path) }',
      { path },
    );
    await page.goto(createLink);
    await page.waitForURL(path);
  }

  /** Adds a document to a knowledge base, which makes it searchable a moment later. */
  async addDocument(base: string, name: string, text: string) {
    const query = `mutation($base: String!, $file: Upload!) { addDocument(input: {knowledgeBase: $base, file: $file}) { id } }`;
    const body = new FormData();
    body.set('operations', JSON.stringify({ query, variables: { base } }));
    body.set('map', '{"file": ["variables.file"]}');
    body.set('file', new File([text], name));
    const headers = { Authorization: `Bearer ${this.key}` };
    const response = await fetch(`${this.url}/graphql`, { method: 'POST', headers, body });
    expect(await response.json()).not.toHaveProperty('errors');
  }

  ask<Data>(query: string, variables: object) {
    return ask<Data>(this.url, this.key, query, variables);
  }

  async apply(content: string, vars: object = {}) {
    const { apply } = await this.ask<{ apply: { problems: unknown[] } }>(
      'mutation($input: ApplyInput!) { apply(input: $input) { problems { line message } } }',
      { input: { files: [{ path: 'test.yaml', content }], vars } },
    );
    expect(apply.problems).toEqual([]);
  }

  /** Takes definitions to production, which works while the tenant has no reviewer besides this admin. */
  async ship(content: string): Promise<string> {
    const { ship } = await this.ask<{ ship: { review: { id: string; status: string } } }>(
      'mutation($input: ApplyInput!) { ship(input: $input) { review { id status } } }',
      { input: { files: [{ path: 'test.yaml', content }] } },
    );
    expect(ship.review.status).toBe('PROMOTED');
    return ship.review.id;
  }

  /** Submits a subject's dev version and approves it, as the only reviewer. It gives the review's ID. */
  async approve(subject: string): Promise<string> {
    const { submitReview: review } = await this.ask<{ submitReview: { id: string } }>(
      'mutation($subject: String!) { submitReview(subjects: [$subject], wait: true) { id } }',
      { subject },
    );
    await this.ask('mutation($id: ID!) { approveReview(id: $id) { id } }', review);
    return review.id;
  }

  /** Starts a run of an agent's dev version, and gives its ID at once. */
  async start(agent: string, message: unknown, options: object = {}): Promise<string> {
    const { startRun } = await this.ask<{ startRun: { id: string } }>(
      'mutation($input: StartRunInput!) { startRun(input: $input) { id } }',
      { input: { agent: `${agent}@dev`, input: { message }, user: 'ada', ...options } },
    );
    return startRun.id;
  }

  /** Gives the run's ID once it has ended or waits for a person. */
  run(agent: string, message: unknown, options: object = {}): Promise<string> {
    return this.start(agent, message, { ...options, wait: true });
  }

  /** Adds a member, and gives the link that sets their password. */
  async invite(role = 'ADMIN') {
    const email = `${randomName()}@example.com`;
    const { addMember } = await this.ask<{ addMember: { link: string } }>(
      'mutation($email: String!, $role: Role!) { addMember(email: $email, role: $role) { link } }',
      { email, role },
    );
    return { email, link: addMember.link };
  }

  async signInLink(next: string, role?: string): Promise<string> {
    const { email } = await this.invite(role);
    const { createLink } = await this.ask<{ createLink: string }>(
      'mutation($email: String!, $next: String) { createLink(email: $email, next: $next) }',
      { email, next },
    );
    return createLink;
  }

  /** Opens a page of the console as a new member. */
  async open(page: Page, path: string, role?: string) {
    const token = new URLSearchParams((await this.signInLink(path, role)).split('#')[1]).get('token');
    const query = 'mutation($token: String!) { redeemLink(token: $token) { name } }';
    await page.request.post('/graphql', { data: { query, variables: { token } } });
    await page.goto(path);
  }
}
