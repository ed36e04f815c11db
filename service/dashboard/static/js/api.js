// Talks to the server, with the token if there is one. The token lasts as long as the tab.

const TOKEN = "headrace.token";
const PATIENCE_MS = 10_000;

/** The server's reason for saying no. Its status is 0 if the server could not be reached. */
export class Refused extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const token = () => sessionStorage.getItem(TOKEN);
export const keepToken = (value) => sessionStorage.setItem(TOKEN, value);
export const forgetToken = () => sessionStorage.removeItem(TOKEN);

export const get = (path) => request(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
export const post = (path, body = {}) => postText(path, JSON.stringify(body));
export const postText = (path, body) => request(path, { method: "POST", body });

async function request(path, options) {
  // A header is bytes, one to a character.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token() ?? ""));
  const headers = bytes ? { authorization: `Bearer ${bytes}` } : {};
  let response, reply;
  try {
    response = await fetch(path, { ...options, headers, cache: "no-store" });
    reply = await response.json();
  } catch {
    throw new Refused(0, "The server cannot be reached.");
  }
  if (!response.ok) throw new Refused(response.status, reply.detail);
  return reply;
}
