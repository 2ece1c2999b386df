// The allowance is further seconds of age, for a platform that may run late.
function checkFreshness(timestamp, nowMs = Date.now(), allowance = WINDOW.allowance) {
  const age = nowMs / 1000 - Number(timestamp) / WINDOW.perSecond;
  const stale = (seconds, when, limit) => ({
    code: "stale",
    reason: "Signed " + Math.round(seconds) + " s " + when + "; the limit is " + limit + " s.",
  });
  if (WINDOW.maxAge !== null && !(age <= WINDOW.maxAge + allowance)) return stale(age, "ago", WINDOW.maxAge + allowance);
  if (WINDOW.maxAhead !== null && !(-age <= WINDOW.maxAhead)) return stale(-age, "in the future", WINDOW.maxAhead);
  return null;
}
