if (msg.settle) return msg.settle(msg, msg.error.message);
node.warn(msg.error.message);
msg.sender?.answer(500, "The receiver failed. Its log says why.");
return null;
