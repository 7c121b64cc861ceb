import { client } from '@/api/client';
import { ExportedDefinitionsDocument, SkillFoldersDocument } from '@/api/generated';
import { download } from '@/lib/download';

const fresh = { requestPolicy: 'network-only' } as const;

/** Saves the definitions of a kind, or all, as one file that `apply` takes. It gives the refusal, if any. */
export async function exportDefinitions(kind: string | undefined) {
  const { data, error } = await client.query(ExportedDefinitionsDocument, { kind }, fresh);
  if (data) download('definitions.yaml', data.export.map(({ yaml }) => yaml).join('---\n'), 'text/yaml');
  return error;
}

/** Saves every skill as an Agent Skills folder, in one archive. */
export async function exportSkillFolders() {
  const { strToU8, zipSync } = await import('fflate');
  const { data, error } = await client.query(SkillFoldersDocument, {}, fresh);
  const files = data?.export.flatMap(({ name, skillFiles }) =>
    skillFiles.map(({ path, content }) => [`${name}/${path}`, strToU8(content)] as const),
  );
  if (files) download('skills.zip', new Uint8Array(zipSync(Object.fromEntries(files))), 'application/zip');
  return error;
}
