/** The process's environment variables. Only `cli/main.ts` reads them, and everything else is given them. */
export type Environment = Readonly<Record<string, string | undefined>>;
