const input = typeof args === "string" ? JSON.parse(args) : (args ?? {});
const topic = input.topic ?? input.text ?? "pi extensions";
const notes = await agent(`List 3 facts about ${topic}.`, { model: "haiku", effort: "low" });
return await agent(`Turn these notes into one tight paragraph:\n${notes}`, { effort: "high" });
