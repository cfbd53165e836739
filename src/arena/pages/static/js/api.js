import { pause } from "./dom.js";
import { holdPressed } from "./presses.js";

/** A refusal by the server, or a failure to reach it. The message is fit to show. */
export class ApiError extends Error {
  /** @param {string} message @param {string} code @param {number} status */
  constructor(message, code, status) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

/**
 * A file is sent as it is, and any other body as JSON.
 * @param {string} method @param {string} path @param {unknown} [body] @param {AbortSignal} [signal]
 */
export async function send(method, path, body, signal) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const sent = fetch(path, {
    method,
    signal,
    headers: isJson ? { "content-type": "application/json" } : {},
    body: isJson ? JSON.stringify(body) : body,
  });
  const response = await (method === "GET" ? sent : holdPressed(sent)).catch(() => {
    throw new ApiError("Arena cannot be reached. Is it still running?", "UNREACHABLE", 0);
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw new ApiError(refusal.error, refusal.code, response.status);
}

/** @param {string} method @param {string} path @param {unknown} [body] @returns {Promise<any>} */
export function api(method, path, body) {
  const reply = send(method, path, body).then((response) => (response.status === 204 ? null : response.json()));
  return method === "GET" ? reply : holdPressed(reply);
}

const RETRY_MILLISECONDS = 1500;

/**
 * A GET that outlasts a cut in the network or a restart of the server.
 * @param {string} path @param {(problem: ApiError | null) => void} [onWait] told of each failure, then of the end
 * @returns {Promise<any>}
 */
export async function patientGet(path, onWait) {
  for (;;) {
    try {
      const reply = await api("GET", path);
      onWait?.(null);
      return reply;
    } catch (error) {
      // Any other error means that the body broke off.
      const problem = error instanceof ApiError ? error : new ApiError("The connection was lost.", "UNREACHABLE", 0);
      const isFinal = problem.status > 0 && problem.status < 502;
      onWait?.(isFinal ? null : problem);
      if (isFinal) throw problem;
      await pause(RETRY_MILLISECONDS);
    }
  }
}
