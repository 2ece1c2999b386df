// Marks the event done and answers 200, unless msg.statusCode holds an error. A sample has nothing to settle.
msg.settle?.(msg);
return null;
