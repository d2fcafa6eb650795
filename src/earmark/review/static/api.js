// Requests to the server. The addresses are relative, and so carry the token.

/** The server did not answer, or is no longer the one that served this page. */
export class Gone extends Error {}

async function request(address, options) {
  const response = await fetch(`api/${address}`, options).catch(() => null);
  if (!response || response.status === 403) throw new Gone("the server is gone");
  if (response.ok) return response;
  const fault = await response
    .json()
    .catch(() => ({ error: "the server failed; see its terminal" }));
  throw new Error(fault.error);
}

const query = (name, given) => request(`${name}?${new URLSearchParams(given)}`);

export const get = async (name, given) => (await query(name, given)).json();

export async function getBytes(name, given) {
  const response = await query(name, given);
  return { ...JSON.parse(response.headers.get("X-About")), bytes: await response.arrayBuffer() };
}

export async function post(name, content) {
  const headers = { "Content-Type": "application/json" };
  return (await request(name, { method: "POST", headers, body: JSON.stringify(content) })).json();
}

/** Wraps `work` so that it runs once at a time, and once more if it was called meanwhile. */
export function coalesced(work) {
  let running = null;
  let again = false;
  async function run() {
    try {
      do {
        again = false;
        await work();
      } while (again);
    } finally {
      running = null;
    }
  }
  return () => {
    again = true;
    return (running ??= run());
  };
}
