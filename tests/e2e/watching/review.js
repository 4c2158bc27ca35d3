export const meta = {
  name: 'Code review',
  description: 'Reviews each changed file, then writes one verdict',
  phases: [{ title: 'Scout', detail: 'List what changed' }, { title: 'Review' }, { title: 'Verdict' }],
  basedOn: [{ name: 'map-reduce', role: 'shape' }],
}

phase('Scout')
const files = await agent('List the changed files', { label: 'scout', model: 'haiku' })
phase('Review')
const reviews = await parallel(files.split('\n').map((file) => () =>
  agent(`Review ${file}`, { label: `review ${file}`, model: 'sonnet' })))
if (await ask('Write the verdict now?', { kind: 'confirm' })) {
  phase('Verdict')
  return await agent(`Sum up: ${reviews}`, { label: 'verdict', model: 'opus' })
}
