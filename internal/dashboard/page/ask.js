const timeoutMillis = 30000;

// ask returns {answer} or {error}. Its path is relative, so that the page works under any path of a proxy.
export async function ask(path, parameters, signal) {
  try {
    const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, { signal: AbortSignal.any([signal, AbortSignal.timeout(timeoutMillis)]) });
    if (response.ok) return { answer: await response.json() };
    // Any other error is a proxy's.
    const own = response.headers.get("Content-Type")?.startsWith("text/plain") && (await response.text()).trim();
    return { error: own || `riffle serve does not answer: HTTP ${response.status}` };
  } catch {
    return { error: "riffle serve does not answer" };
  }
}
