// Frees the event for the sender's next attempt, and answers 500.
const reason = msg.error?.message || "a branch led to Failed";
if (msg.settle) msg.settle(msg, reason);
else node.warn(reason);
return null;
