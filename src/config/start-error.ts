/** A reason not to start that the operator can act on. It is shown without a stack trace. */
export class StartError extends Error {}
