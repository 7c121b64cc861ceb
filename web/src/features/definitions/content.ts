import type { DefinitionFragment, DefinitionVersionFragment } from '@/api/generated';

type Reference = string | { name: string };

/** The fields of any kind of definition that the console shows. spec/plinth.schema.json has them all. */
export interface Content {
  description?: string;
  model?: string;
  instructions?: string;
  tools?: string[] | object;
  skills?: Reference[];
  knowledge?: Reference[];
  context?: { strategy?: string };
  tags?: string[];
  priority?: number;
  conflicts?: string[];
  sequence?: string[];
  triggers?: { keywords?: string[]; semantic?: string[] };
  examples?: { user: string; assistant?: string }[];
  validators?: unknown[];
  cases?: { input?: unknown }[];
  nodes?: Record<string, { needs?: string[]; if?: string; forEach?: unknown; repeat?: unknown; steps?: object[] }>;
}

export function contentOf(version: { content: unknown } | null | undefined): Content {
  return version?.content ?? {};
}

export const referenceName = (reference: Reference) => (typeof reference === 'string' ? reference : reference.name);

export const channelNames = ['dev', 'test', 'prod'] as const;

/** The version that a channel points at. */
export function versionOn(definition: DefinitionFragment, channel: string) {
  return definition.channels?.find(({ name }) => name === channel)?.version;
}

/** The channels that point at a version, from dev to prod. */
export function channelsOf(definition: DefinitionFragment) {
  return channelNames.flatMap((channel) => definition.channels?.filter(({ name }) => name === channel) ?? []);
}

export const versionChoices = (versions: DefinitionVersionFragment[]) =>
  versions.map(({ number, channels }) => ({ value: String(number), label: [`v${number}`, ...channels].join(' · ') }));
