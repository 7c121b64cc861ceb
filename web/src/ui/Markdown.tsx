import { Typography } from '@mantine/core';
import { memo, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import classes from './ui.module.css';

function OutsideLink({ href, children }: { href?: string; children?: ReactNode }) {
  if (!href) return children;
  return (
    <a href={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

// Loading an image would tell its host whatever a model put in the address, so images become links.
const components: Components = {
  a: OutsideLink,
  img: ({ src, alt }) => <OutsideLink href={src}>{alt || src}</OutsideLink>,
};
const plugins = [remarkGfm];

// Parsing some Markdown takes quadratic time, and streamed text is parsed again as it grows.
const longestParsed = 20_000;

/** Text from a model, a tool or a user. HTML in it stays text. */
export default memo(function Markdown({ children }: { children: string }) {
  if (children.length > longestParsed) return <div className={classes.plain}>{children}</div>;
  return (
    <Typography className={classes.markdown}>
      <ReactMarkdown remarkPlugins={plugins} components={components}>
        {children}
      </ReactMarkdown>
    </Typography>
  );
});
