phase("Gather");
const first = await agent(`about ${args.topic}`);
const command = await bash("touch ran; echo once", { cache: true });
log("gathered", { first });
const second = await agent("second[[fail-until mended]]");
return [first, second, command.stdout.trim()].join(", ");
