import { messageOf } from '@/lib/json';
import { onDemand } from '@/lib/onDemand';
import classes from './ui.module.css';
import { Clipped, Value } from './Value';

// The parser is large, and the text can be read without it meanwhile.
const Markdown = onDemand(
  () => import('./Markdown'),
  ({ children }: { children: string }) => (
    <div className={classes.plain} aria-busy>
      {children}
    </div>
  ),
);

/** A value for reading: a message as Markdown, and anything else as JSON. */
export function Prose({ value }: { value: unknown }) {
  const text = messageOf(value);
  if (text === undefined) return <Value value={value} />;
  return <Clipped text={text}>{(shown) => <Markdown>{shown}</Markdown>}</Clipped>;
}
