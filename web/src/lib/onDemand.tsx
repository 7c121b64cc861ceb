import { type ComponentType, type ReactNode, useEffect, useState } from 'react';

/**
 * A component that is downloaded when it is first drawn. React's own `lazy` would do,
 * but holds the result back until its fallback has been up for 300 ms.
 */
export function onDemand<Props extends object>(
  load: () => Promise<{ default: ComponentType<Props> }>,
  fallback?: ReactNode | ((props: Props) => ReactNode),
) {
  let arrived: { default: ComponentType<Props> } | undefined;
  const preload = async () => (arrived ??= await load());

  function OnDemand(props: Props) {
    const [module, setModule] = useState(arrived);
    const [error, setError] = useState<Error>();
    useEffect(() => {
      if (!module) preload().then(setModule, setError);
    }, [module]);
    if (error) throw error;
    if (module) return <module.default {...props} />;
    return typeof fallback === 'function' ? fallback(props) : fallback;
  }
  return Object.assign(OnDemand, { preload });
}
