// A screen's whole state is in the fragment, `#/KIND/NAME?PARAMS`, so any address can be shared.

export function address(kind, name = "", params = {}) {
  const query = String(new URLSearchParams(params));
  return `#/${kind}${name && `/${encodeURIComponent(name)}`}${query && `?${query}`}`;
}

export function readAddress() {
  const [, kind, name, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s);
  // Unlike decodeURIComponent, URLSearchParams does not throw on an address that was cut short.
  const decoded = new URLSearchParams(`name=${name}`).get("name");
  return { kind, name: decoded, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function replaceParams(params) {
  const { kind, name } = readAddress();
  history.replaceState(null, "", address(kind, name, params));
}
