// Each function here is sent to the browser as text, and so can use nothing outside itself.

type Component = (props: Answer) => unknown;
type Answer = { content: unknown; contentType?: string };
type Action = (input: { bearer?: { value: string } }) => unknown;

interface System {
  React: { createElement: (type: unknown, props: object | null, ...inside: unknown[]) => unknown };
  getComponent: (name: string, isConnected: boolean) => unknown;
}

interface Outgoing {
  url: string;
  body?: string;
  userFetch?: typeof fetch;
}

/** The TypeScript that the linter uses does not know `rawJSON`. */
declare const JSON: typeof globalThis.JSON & { rawJSON(text: string): unknown };

declare const window: {
  location: { origin: string; pathname: string };
  sessionStorage: Storage;
  ui: {
    specActions: { updateUrl(url: string): void };
    preauthorizeApiKey(scheme: string, secret: string): void;
  };
  /** By the lock's URL. */
  lockTokens?: Map<string, string>;
  /** The console keeps its API key under the same name. */
  keyItem: string;
};

export function onComplete() {
  // The page holds the document itself, and so does not know its address.
  const root = window.location.pathname.replace(/docs(\/|\/index\.html)?$/, '');
  window.ui.specActions.updateUrl(`${window.location.origin}${root}docs-json`);
  window.keyItem = `numinfo key for ${root}`;
  const secret = window.sessionStorage.getItem(window.keyItem);
  if (secret) window.ui.preauthorizeApiKey('bearer', secret);
}

/** No filled-in DELETE stands between a newcomer's first three steps. */
export function operationsSorter(...[a, b]: { get(name: 'method'): string }[]) {
  return Number(a?.get('method') === 'delete') - Number(b?.get('method') === 'delete');
}

/** Fills in the token of a lock that this page acquired, and ends a watch so that it can be shown. */
export function requestInterceptor(request: Outgoing): Outgoing {
  const tokens = (window.lockTokens ??= new Map<string, string>());
  const token = tokens.get(request.url.replace(/\/(extend|release)$/, ''));
  if (token) request.body = request.body?.replace('the token from acquiring', token);

  request.userFetch = async (url, init) => {
    const response = await fetch(url, init);
    if (response.status === 201 && request.url.includes('/v1/locks/')) {
      tokens.set(request.url, ((await response.clone().json()) as { token: string }).token);
    }
    if (!response.headers.get('content-type')?.startsWith('text/event-stream')) return response;
    const limited = new TransformStream({
      start(stream) {
        setTimeout(() => stream.terminate(), 3000);
      },
    });
    return new Response(response.body?.pipeThrough(limited), response);
  };
  return request;
}

/** Swagger's own way would keep the key on disk for good. This keeps it until the tab is closed. */
export function keyKeeper() {
  const wrapActions = {
    authorize(original: Action): Action {
      return (input) => {
        if (input.bearer) window.sessionStorage.setItem(window.keyItem, input.bearer.value);
        return original(input);
      };
    },
    logout(original: Action): Action {
      return (input) => {
        window.sessionStorage.removeItem(window.keyItem);
        return original(input);
      };
    },
  };
  return { statePlugins: { auth: { wrapActions } } };
}

/** Shows a badge as a picture, and JSON with every digit. */
export function exactAnswers() {
  const wrapComponents = {
    responseBody(Original: Component, { React: { createElement: h }, getComponent }: System) {
      return (props: Answer) => {
        const { content, contentType = '' } = props;
        if (typeof content !== 'string') return h(Original, props);
        let shown;
        if (contentType.startsWith('image/svg')) {
          shown = h('img', {
            alt: 'Badge',
            src: `data:image/svg+xml,${encodeURIComponent(content)}`,
          });
        } else if (/^application\/(problem\+)?json\b/.test(contentType)) {
          const exact: unknown = JSON.parse(
            content,
            (_, value: unknown, ...[context]: { source: string }[]) =>
              typeof value === 'number' && context ? JSON.rawJSON(context.source) : value,
          );
          const options = { language: 'json', canCopy: true };
          shown = h(getComponent('HighlightCode', true), options, JSON.stringify(exact, null, 2));
        }
        return shown ? h('div', null, h('h5', null, 'Response body'), shown) : h(Original, props);
      };
    },
  };
  return { wrapComponents };
}
